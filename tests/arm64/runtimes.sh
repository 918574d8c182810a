# shellcheck shell=dash disable=SC2154 # `start` sets the target
# What `init` records of Java and Node.

# workloads NAME THREAD COMMAND...: THREAD is the name of the one that works, unless that is the first.
workloads() {
  runtime=$1 thread=$2
  shift 2
  for mode in split mixed churn; do
    start "$@" $mode
    # The emulator is slow at all that runs for the first time.
    sleep 1.5
    for engine in ptrace auto; do
      record "$runtime $mode $engine" --engine $engine --thread "^${thread:-$target}\$" -d 3
    done
    if [ $mode = split ]; then echo "== $runtime dump" && sampler dump "$target"; fi
    kill -9 "$target"
  done
}

for version in 17 25; do
  start /usr/lib/jvm/java-$version-openjdk-arm64/bin/java -Xmx256m -cp /classes Corners faults
  record "java-$version faults" --thread '^java$' -d 2
  kill -9 "$target"
  workloads java-$version java /usr/lib/jvm/java-$version-openjdk-arm64/bin/java -Xmx256m --enable-native-access=ALL-UNNAMED \
    -cp /classes Shop /java_bridge.so
done
workloads node "" /usr/bin/node /shop.js /node_bridge.so
start /usr/bin/node --allow-natives-syntax /shop.js /node_bridge.so deoptimise
record "node deoptimise" --thread "^$target\$" -d 3
