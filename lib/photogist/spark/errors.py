"""Spark failures as short messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException, PythonException

from photogist.errors import PhotogistError

MAX_CAUSE_LENGTH = 1000


def extract_root_cause(error: BaseException) -> str:
    """Return the line that names the innermost cause in the JVM or Python worker stack trace of `error`."""
    trace = str(error).strip()
    causes = re.findall(r"^(?:Caused by: |: )?([\w.$]+(?:Error|Exception): .*)", trace, re.MULTILINE)
    return (causes[-1] if causes else trace.partition("\n")[0])[:MAX_CAUSE_LENGTH].rstrip(".") + "."


@contextmanager
def translate_spark_errors() -> Iterator[None]:
    """Raise PhotogistError for a Spark or I/O failure. A bug in Python code on an executor keeps its traceback."""
    try:
        yield
    except PythonException as error:
        if match := re.search(r"^photogist\.[\w.]+Error: (.+)", str(error), re.MULTILINE):
            raise PhotogistError(f"On an executor: {match[1]}") from error
        raise
    except (Py4JJavaError, PySparkException, OSError) as error:
        raise PhotogistError(f"The run failed: {extract_root_cause(error)}") from error
