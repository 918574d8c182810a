# Makes, runs and frees methods, under the rules in tests/e2e/runtimes/churn_test.cpp.
SOURCE = <<~RUBY
  def c_NUMBER = sum_up(200) + 1
  def b_NUMBER = c_NUMBER + 1
  def a_NUMBER = b_NUMBER + 1
RUBY

def sum_up(rounds) = (0...rounds).reduce(0) { |sum, step| sum + step }

def anchor0(made) = made.call + 1
def anchor1(made) = made.call + 1
def anchor2(made) = made.call + 1

def run(number, seconds)
  made = Class.new { class_eval(SOURCE.gsub("NUMBER", number.to_s), "made#{number}.rb") }.new.method("a_#{number}")
  finish = Time.now + seconds
  send("anchor#{number % 3}", made) while Time.now < finish
end

$stdout.sync = true
(100_000...999_999).each do |number|
  run(number, (number % 199).zero? ? 0.15 : 0.002)
  (number % 50).zero? ? GC.compact : GC.start(full_mark: false)
  puts "ready" if number == 100_002
end
