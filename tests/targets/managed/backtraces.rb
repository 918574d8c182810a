# `ruby -r ./backtraces.rb PROGRAM` writes the program's own backtrace, about every 3 ms, to the file in $BACKTRACES.
stacks = Hash.new(0)
trap("PROF") { stacks[caller_locations(1).map(&:base_label)] += 1 }
parent = Process.pid
ticker = fork do
  Process.kill("PROF", parent) while sleep(0.002 + rand * 0.002) && Process.ppid == parent
  exit!
end
at_exit do
  Process.kill("KILL", ticker)
  trap("PROF", "IGNORE")
  File.write(ENV.fetch("BACKTRACES"), stacks.map { |stack, count| "#{stack.reverse.join(";")} #{count}\n" }.join)
end
