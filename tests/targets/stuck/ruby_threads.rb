# `ruby ruby_threads.rb` has threads that wait until it is killed. After "ready" comes a line of JSON: the frames of
# the thread "deep", leaf first.
require "json"
require "monitor"

def start(name, &body)
  Thread.new do
    Thread.current.name = name
    body.call
  end
end

def settle(thread)
  Thread.pass until thread.status == "sleep"
  thread
end

def deadlock
  locks = [Mutex.new, Monitor.new]
  holders = 0
  [["pays-forth", locks], ["pays-back", locks.reverse]].map do |name, (first, second)|
    start(name) do
      first.synchronize do
        holders += 1
        Thread.pass until holders == 2
        second.synchronize { nil }
      end
    end
  end
end

# Its calls are far enough into it for each part of its table of lines.
module Far
  filler = "  left += 0\n"
  module_eval(<<~RUBY, __FILE__, 1000)
    def self.away(left)
      away(left - 1) if left == 3
      #{filler * 20}[1].each { away(left - 1) } if left == 2
      #{filler * 300}\n\nleft.zero? ? sleep : Near.new.by(left - 1)
    end
  RUBY
end

class Near
  define_method(:by) { |left| Far.away(left) }
end

gate = Mutex.new
stuck = deadlock
threads = stuck + [
  settle(start("keeper") { gate.synchronize { sleep } }),
  start("gate") { gate.lock },
  start("joins") { stuck.last.join },
  start("timed-joins") { stuck.last.join(3600) },
  start("pipe") { IO.pipe.then { |reader, writer| reader.read && writer } },
  start("queue") { Queue.new.pop },
  start("a name of more than 15 letters: größer") { sleep },
  start("deep") { Far.away(3) }
]
threads.each { |thread| settle(thread) }
$stdout.sync = true
puts "ready\n#{JSON.generate(threads.last.backtrace_locations.map { |frame| [frame.label, frame.lineno] })}"
sleep
