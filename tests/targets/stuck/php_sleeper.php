<?php
// Sleeps until it is killed. After "ready" comes a line of JSON: its frames, leaf first.
namespace Shop;

class Cart {
  static function rest() {
    $frames = [];
    $line = __LINE__ + 6;
    foreach (debug_backtrace() as $call) {
      $frames[] = [(isset($call['class']) ? "$call[class]::" : '') . $call['function'], $line];
      $line = $call['line'] ?? 0;
    }
    echo "ready\n" . json_encode($frames) . "\n";
    sleep(3600);
  }

  function __call($name, $arguments) {
    array_map([$this, 'add'], [1]);
  }

  function add() {
    foreach (outer() as $item) echo $item;
  }
}

function inner() {
  yield Cart::rest();
}

function middle() {
  yield from inner();
}

function outer() {
  yield from middle();
}

(new Cart)->unknown();
