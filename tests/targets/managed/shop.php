<?php
// `php -d extension=LIBRARY shop.php MODE` runs one workload until SIGUSR2. LIBRARY is built from php_bridge.c.

function spin(int $rounds): int {
  $value = 3;
  for ($round = 0; $round < $rounds; ++$round) $value = ($value * 31 + 7) % 1009;
  return $value;
}

// `parse` takes 60% of the time, `render` 30% and `store` 10%.
class Split {
  function parse() { return spin(6000); }
  function render() { return spin(3000); }
  function store() { return spin(1000); }

  function serve() {
    $this->parse(); // line of the call
    $this->render();
    $this->store();
  }
}

function called_back() { return spin(3000); }

function library() {
  $texts = array_map(fn($number) => (string)($number * 7919 % 101), range(0, 199));
  sort($texts);
  json_decode(json_encode($texts));
}

function mixed() {
  call_native('called_back');
  library();
}

function produce() {
  for ($count = 0; $count < 10; ++$count) yield spin(500);
}

function delegate() { yield from produce(); }

function in_fiber() {
  while (true) Fiber::suspend(spin(5000));
}

function resumed(Fiber $fiber) {
  iterator_to_array(delegate());
  $fiber->isStarted() ? $fiber->resume() : $fiber->start();
}

function matches() {
  preg_match('/(\w+)\s+(\w+)\s+\d/', str_repeat('some words with no number ', 200));
}

function for_even() { return spin(100000); }
function for_odd() { return spin(100000); }

// Its code is freed at once, and the next copy gets the same memory.
function run_copy(string $name) { eval("for_$name();"); }

function even() { run_copy('even'); }
function odd() { run_copy('odd'); }

function churn() {
  for ($count = 0; $count < 5000; ++$count) {
    $cycle = new stdClass;
    $cycle->next = $cycle;
  }
  gc_collect_cycles();
  even();
  odd();
}

// As tests/bench/gauge.c.
function measure(): float {
  $start = $last = hrtime(true);
  for ($lost = $seen = 0; !finishing(); $last = $now) {
    $now = hrtime(true);
    if ($now - $last > 1000) $lost += $now - $last;
    if (nudges() != $seen) [$seen, $start, $lost] = [nudges(), $now, 0];
  }
  return $lost / ($last - $start);
}

function descend(int $levels): float { return $levels > 0 ? descend($levels - 1) : measure(); }

function repeat(callable $work, ...$arguments) {
  $work(...$arguments);
  ready();
  while (!finishing()) $work(...$arguments);
}

function main(string $mode) {
  if ($mode == 'gauge') ready();
  match ($mode) {
    'gauge' => printf("%f\n", descend(20)),
    'split' => repeat([new Split, 'serve']),
    'resumed' => repeat('resumed', new Fiber('in_fiber')),
    default => repeat($mode),
  };
}

main($argv[1]);
