// Two goroutines take two mutexes in opposite orders.
package main

import (
	"fmt"
	"sync"
	"time"
)

func transfer(from, to *sync.Mutex, bothHoldOne *sync.WaitGroup) {
	from.Lock()
	bothHoldOne.Done()
	bothHoldOne.Wait()
	to.Lock()
}

func main() {
	var savings, current sync.Mutex
	var bothHoldOne sync.WaitGroup
	bothHoldOne.Add(2)
	go transfer(&savings, &current, &bothHoldOne)
	go transfer(&current, &savings, &bothHoldOne)
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
