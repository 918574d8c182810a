// 300 threads are blocked in read, each on a goroutine's stack, with 200 MB of heap above those stacks.
package main

import (
	"fmt"
	"sync"
	"syscall"
	"time"
)

var kept [][]byte

func waitForInput(fd int, started *sync.WaitGroup) {
	started.Done()
	_, _ = syscall.Read(fd, make([]byte, 1))
}

func main() {
	ends := make([]int, 2)
	if syscall.Pipe(ends) != nil {
		return
	}
	var started sync.WaitGroup
	started.Add(300)
	for index := 0; index < 300; index++ {
		go waitForInput(ends[0], &started)
	}
	started.Wait()
	for len(kept) < 200 {
		block := make([]byte, 1<<20)
		for at := 0; at < len(block); at += 4096 {
			block[at] = 1
		}
		kept = append(kept, block)
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
