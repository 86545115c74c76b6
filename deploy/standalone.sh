#!/usr/bin/env bash
# Run a Spark standalone master and two workers on loopback, to test a deployment on one machine.
#
#   deploy/standalone.sh start DIRECTORY     Print the master URL. DIRECTORY holds logs, PID files and work files.
#   deploy/standalone.sh stop DIRECTORY
#
# Variables:
#   SPARK_HOME     Default: the installed pyspark.
#   PORT           The master's port. Default: 7077.
#   CORES, MEMORY  The resources of each worker. Defaults: 1 and 2g.
set -euo pipefail

NODES=(master worker-1 worker-2)

start_node() {
    local node=$1 class=$2
    shift 2
    # Start a new process group, so that one signal stops the node and its executors.
    set -m
    "$SPARK_HOME/bin/spark-class" "org.apache.spark.deploy.$class" --host 127.0.0.1 --webui-port 0 "$@" \
        >"$node.log" 2>&1 </dev/null &
    set +m
    echo $! >"$node.pid"
}

wait_for_log_message() {
    local node=$1 message=$2
    for _ in {1..600}; do
        grep -q "$message" "$node.log" && return
        kill -0 "$(<"$node.pid")" 2>/dev/null || break
        sleep 0.1
    done
    echo "$node did not start. The end of $PWD/$node.log:" >&2
    tail -n 20 "$node.log" >&2
    stop_cluster
    exit 1
}

start_cluster() {
    [ ! -e master.pid ] || { echo "$PWD/master.pid exists. Stop that cluster first." >&2; exit 2; }
    SPARK_HOME=${SPARK_HOME:-$(python3 -c 'import pyspark; print(pyspark.__path__[0])' 2>/dev/null || true)}
    [ -d "$SPARK_HOME/jars" ] || { echo "SPARK_HOME='$SPARK_HOME' has no jars directory. Set it to Spark." >&2; exit 2; }
    export SPARK_HOME SPARK_LOCAL_IP=127.0.0.1 SPARK_PUBLIC_DNS=127.0.0.1 SPARK_DAEMON_MEMORY=256m
    # If PORT is in use, the master must fail instead of binding another port, which the workers would not find.
    export SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false -Dspark.port.maxRetries=0"
    local master_url=spark://127.0.0.1:${PORT:-7077}
    start_node master master.Master --port "${PORT:-7077}"
    wait_for_log_message master "I have been elected leader"
    for node in "${NODES[@]:1}"; do
        SPARK_LOCAL_DIRS=$PWD/$node/scratch start_node "$node" worker.Worker \
            --cores "${CORES:-1}" --memory "${MEMORY:-2g}" --work-dir "$PWD/$node" "$master_url"
    done
    for node in "${NODES[@]:1}"; do
        wait_for_log_message "$node" "Successfully registered"
    done
    echo "$master_url"
}

stop_cluster() {
    local node pid
    for node in "${NODES[@]}"; do
        [ -e "$node.pid" ] || continue
        pid=$(<"$node.pid")
        # After a reboot, the PID may belong to another program.
        if ps -o args= -p "$pid" | grep -qE "org.apache.spark.deploy.(master|worker)"; then
            kill -- "-$pid"
            for _ in {1..100}; do
                ps -o stat= -p "$pid" | grep -qv Z || break
                sleep 0.1
            done
            kill -KILL -- "-$pid" 2>/dev/null || true
        fi
        rm "$node.pid"
    done
}

if [ $# != 2 ] || [[ $1 != start && $1 != stop ]]; then
    echo "Usage: $0 start|stop DIRECTORY" >&2
    exit 2
fi
mkdir -p "$2"
cd "$2"
if [ "$1" = start ]; then start_cluster; else stop_cluster; fi
