#!/usr/bin/env bash
# Pack photogist for a cluster without network access. Spark and Python are not included.
#
#   deploy/pack.sh [DIRECTORY]     The default directory is dist.
#
# Outputs:
#   environment/        For the driver: photogist, all its dependencies, the JARs, the model, jobs/ and conf/.
#   environment.tar.gz  The same directory, to copy to the driver's machine.
#   executors.tar.gz    For --archives: photogist and only the dependencies that tasks import.
#
# Run it with uv on the PATH and network access, on the nodes' operating system and architecture. Variables:
#   SPARK_HOME  A copy of the cluster's Spark, which selects the JAR versions. Default: the installed pyspark.
#   PYTHON      An interpreter that has the same path on every node. Default: the version in .python-version.
#   ENCODER     The value of features.encoder that builds will use: default or fast.
#   DEVICE      Likewise features.device: cpu, or cuda, which also needs EXTRAS=gpu.
#   MODEL       A directory that contains model.safetensors. Default: download the model.
#   EXTRAS      Optional dependencies, such as heic,raw.
#   COMPRESS    A gzip-compatible command, or "none" to write no archives. Default: "gzip -1".
set -euo pipefail

# Spark supplies these to Python, and their versions must match the JVM's.
SPARK_PACKAGES=(py4j pyspark)
# No task imports these. uv also omits the packages that only they depend on.
DRIVER_PACKAGES=(
    fastapi huggingface-hub jinja2 matplotlib networkx onnx pydantic rdflib safetensors scikit-learn starlette
    tokenizers uvicorn
)

exit_with_error() {
    echo "pack.sh: $1" >&2
    exit 2
}

# Usage: create_environment DIRECTORY EXCLUDED_PACKAGE...
create_environment() {
    local directory=$1
    shift
    uv venv --quiet --clear --relocatable --python "$python" "$directory"
    uv pip install --quiet --python "$directory/bin/python" --excludes <(printf '%s\n' "$@") \
        --reinstall-package photogist --constraints "$repository/requirements-dev.txt" "$repository${EXTRAS:+[$EXTRAS]}"
}

# Usage: run_python DIRECTORY ARGUMENT...
# Run the Python of an environment with Spark's pyspark. It writes bytecode, so that the nodes need not compile it.
run_python() {
    local spark_archives=("$SPARK_HOME"/python/lib/*.zip)
    PYTHONPATH=$(IFS=:; echo "${spark_archives[*]}") PYTHONDONTWRITEBYTECODE='' "$1/bin/python" "${@:2}"
}

# Usage: create_archive DIRECTORY ARCHIVE_NAME
create_archive() {
    tar --create --use-compress-program "${COMPRESS:-gzip -1}" --file "$output_directory/$2" --directory "$1" .
    echo "$output_directory/$2"
}

repository=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-dist}"
output_directory=$(cd "${1:-dist}" && pwd)
driver_environment=$output_directory/environment

command -v uv >/dev/null || exit_with_error "uv is not on the PATH. Install it with: pip install uv"
python=${PYTHON:-python$(<"$repository/.python-version")}
python=$(command -v "$python") || exit_with_error "Python $(<"$repository/.python-version") was not found. Set PYTHON."
SPARK_HOME=${SPARK_HOME:-$(python3 -c 'import pyspark; print(pyspark.__path__[0])' 2>/dev/null || true)}
[ -d "$SPARK_HOME/jars" ] || exit_with_error "SPARK_HOME='$SPARK_HOME' has no jars directory. Set it to a copy of Spark."
export SPARK_HOME
if [ -e "$driver_environment" ] && [ ! -f "$driver_environment/pyvenv.cfg" ]; then
    exit_with_error "$driver_environment exists and is not a virtual environment. Pass another directory."
fi

create_environment "$driver_environment" "${SPARK_PACKAGES[@]}"
cp -R "$repository/jobs" "$repository/conf" "$driver_environment"
run_python "$driver_environment" "$repository/deploy/bundle_assets.py" "${ENCODER:-default}" "${DEVICE:-cpu}" "${MODEL:-}"
[ "${COMPRESS:-}" != none ] || exit 0
create_archive "$driver_environment" environment.tar.gz

temporary_directory=$(mktemp -d "$output_directory/.executors.XXXXXX")
trap 'rm -rf "$temporary_directory"' EXIT
executor_environment=$temporary_directory/environment
create_environment "$executor_environment" "${SPARK_PACKAGES[@]}" "${DRIVER_PACKAGES[@]}"
run_python "$executor_environment" -c '
from importlib.metadata import version
from photogist.doctor.checks import check_python
check_python(version("photogist"))'
create_archive "$executor_environment" executors.tar.gz
