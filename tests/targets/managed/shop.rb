# `ruby shop.rb LIBRARY MODE` runs one workload until SIGUSR2. LIBRARY is built from ruby_bridge.c.
require "json"
require ARGV[0]
$stdout.sync = true

def spin(rounds)
  value = 3
  value = (value * 31 + 7) % 1009 while (rounds -= 1) >= 0
  value
end

# `parse` takes 60% of the time, `render` 30% and `store` 10%.
class Split
  def parse = spin(6000)
  def render = spin(3000)
  def store = spin(1000)

  def serve
    parse # line of the call
    render
    store
  end
end

module Shelf
  def self.library
    JSON.parse(JSON.generate((0...100).map { |number| (number * 7919 % 101).to_s }.sort))
  end
end

def called_back = spin(3000)

def mixed
  call_native { called_back }
  Shelf.library
end

def produce
  Enumerator.new { |items| loop { items << spin(3000) } }
end

def resumed(items)
  items.next
  spin(3000)
end

def for_even = spin(50_000)
def for_odd = spin(50_000)

# Its code is freed by the next collection, and later copies get the same memory.
def run_copy(name)
  Object.new.instance_eval("def #{name} = for_#{name}\n#{name}", __FILE__, __LINE__)
end

def churn
  Array.new(30_000) { [] }
  GC.start(full_mark: false)
  run_copy("even")
  run_copy("odd")
end

def threads
  Thread.new do
    Thread.current.name = "Order processor north"
    spin(1000) while finishing.zero?
  end
  ready
  sleep 0.5 while finishing.zero?
end

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

# As tests/bench/gauge.c.
def measure
  start = last = now
  lost = seen = 0
  while finishing.zero?
    time = now
    lost += time - last if time - last > 1000
    last = time
    seen, start, lost = nudges, time, 0 if nudges != seen
  end
  lost.fdiv(last - start)
end

def descend(levels) = levels.positive? ? descend(levels - 1) : measure

def repeat(work, *arguments)
  send(work, *arguments)
  ready
  send(work, *arguments) while finishing.zero?
end

def split = Split.new.serve

def main(mode)
  GC.disable if mode == "split" # It stands for a program that never collects.
  case mode
  when "threads" then threads
  when "gauge" then ready && puts(format("%f", descend(20)))
  when "resumed" then repeat(:resumed, produce)
  else repeat(mode.to_sym)
  end
end

main(ARGV[1])
