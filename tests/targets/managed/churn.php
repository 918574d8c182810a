<?php
// Makes, runs and frees functions, under the rules in tests/e2e/runtimes/churn_test.cpp. PHP frees only closures and
// the code of a file, so the number is in the name of the file that each comes from.

function sum_up(int $rounds): int {
  for ($sum = $step = 0; $step < $rounds; ++$step) $sum += $step;
  return $sum;
}

function anchor0(Closure $made) { return $made() + 1; }
function anchor1(Closure $made) { return $made() + 1; }
function anchor2(Closure $made) { return $made() + 1; }

function run(int $number, float $seconds) {
  $anchor = 'anchor' . $number % 3;
  $made = fn() => sum_up(200);
  $anchor(function () use (&$made, $number) {
    foreach (['c', 'b', 'a'] as $letter) $made = (include "made://{$letter}_$number")($made);
    return 0;
  });
  for ($end = microtime(true) + $seconds; microtime(true) < $end;) $anchor($made);
}

// Gives every file the same text.
class Source {
  public $context;
  private string $rest = '<?php return fn($callee) => fn() => $callee() + 1;';

  function stream_open() { return true; }
  function stream_stat() { return []; }
  function stream_set_option() { return false; }
  function stream_eof() { return $this->rest == ''; }

  function stream_read() {
    [$text, $this->rest] = [$this->rest, ''];
    return $text;
  }
}

stream_wrapper_register('made', 'Source');
for ($number = 100000; $number < 999999; ++$number) {
  run($number, $number % 199 == 0 ? 0.15 : 0.002);
  if ($number == 100002) echo "ready\n";
}
