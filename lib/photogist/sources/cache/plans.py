"""The cached results of planning: formats, header rows, parse options and split boundaries. None holds a cell."""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any

import msgspec

from photogist.sources.cache.files import get_parser_version, read_cache_file, write_cache_file
from photogist.sources.tasks import Task, TaskRunner, hash_value, run_serially

PLAN_FILE_NAME = "plan"


class PlanCache:
    """The results in one file of `directory`, by key. If `directory` is None, nothing is cached."""

    def __init__(self, directory: str | None = None) -> None:
        self.directory = directory
        stored_results = read_cache_file(f"{directory}/{PLAN_FILE_NAME}", dict[str, bytes]) if directory else None
        self._stored_results = stored_results or {}
        self._used_results: dict[str, bytes] = {}

    def compute_key(self, task: Task[Any]) -> str | None:
        return task.compute_key(get_parser_version()) if self.directory else None

    def hash_arguments(self, arguments: object) -> str | None:
        """Return the key of a result whose caller checks the files that it depends on."""
        return hash_value((get_parser_version(), arguments)) if self.directory else None

    def load(self, key: str | None, result_type: Any) -> Any:
        """Return the result that is stored under `key`, or None."""
        if key is None or (content := self._used_results.get(key) or self._stored_results.get(key)) is None:
            return None
        self._used_results[key] = content
        return msgspec.msgpack.decode(content, type=result_type)

    def store(self, key: str | None, result: object) -> None:
        if key is not None:
            self._used_results[key] = msgspec.msgpack.encode(result)

    def run_task[Result](self, task: Task[Result], result_type: Any) -> Result:
        return next(self.run_tasks([(None, task)], result_type))[1]

    def run_tasks[Label, Result](
        self, tasks: Iterable[tuple[Label, Task[Result]]], result_type: Any, runner: TaskRunner = run_serially
    ) -> Iterator[tuple[Label, Result]]:
        """Yield the label and result of each of `tasks`. Pass only the uncached ones to `runner`, in one call."""
        keyed_tasks = ((label, task, self.compute_key(task)) for label, task in tasks)
        lookups, misses = tee((label, task, key, self.load(key, result_type)) for label, task, key in keyed_tasks)
        new_results = runner(task for _, task, _, cached_result in misses if cached_result is None)
        for label, _, key, result in lookups:
            if result is None:
                self.store(key, result := next(new_results))
            yield label, result

    def save(self) -> None:
        """Replace the file with the results that this run used. The caller holds the lake's lock."""
        if self.directory and self._used_results != self._stored_results:
            write_cache_file(f"{self.directory}/{PLAN_FILE_NAME}", self._used_results)
            self._stored_results = dict(self._used_results)
