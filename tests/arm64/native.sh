# shellcheck shell=dash disable=SC2154 # `start` sets the target
# What `init` records of native code, Go and Python.

# both NAME COMMAND...
both() {
  both_name=$1
  shift
  start "$@"
  for engine in ptrace auto; do record "$both_name $engine" --engine $engine; done
  kill -9 "$target"
}

start split
for engine in ptrace auto; do record "split $engine" --engine $engine -d 6; done
echo "== rules" && rules_oracle "$target"
kill -9 "$target"
for program in chain-signed chain-no-tables chain-go copied; do both $program $program; done
for mode in nested side-above vdso plt fiber; do both $mode stacks $mode; done
both deep stacks recursion 5000

both python /usr/bin/python3.11 /busy.py
echo "== doctor" && sampler doctor

# Events for the whole machine, with children that come and go.
start split
(while :; do service once 20000; done) &
loop=$!
sampler attach --all --kernel -r 4ms -d 3 -q --processes -o out.folded --stats stats.json
echo "== machine" && cat out.folded
echo "== machine stats" && cat stats.json
kill -9 "$target" "$loop"

start crew
echo "== dump" && sampler dump "$target"
kill -9 "$target"

for engine in ptrace auto; do
  start waits 3
  record "waits $engine" --engine $engine --mode wall -r 1ms -d 2
  kill -USR2 "$target"
  echo "== waits $engine report" && cat <&3
done
