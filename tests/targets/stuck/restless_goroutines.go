// Goroutines that never rest. Each parks below three red functions or three blue ones, whose frames are alike, while
// their stacks grow and shrink, a mutex changes hands, and others come and go.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"syscall"
)

var mutex sync.Mutex

//go:noinline
func park() { mutex.Lock(); runtime.Gosched(); mutex.Unlock(); runtime.Gosched() }

//go:noinline
func red3() { park() }

//go:noinline
func red2() { red3() }

//go:noinline
func red1() { red2() }

//go:noinline
func blue3() { park() }

//go:noinline
func blue2() { blue3() }

//go:noinline
func blue1() { blue2() }

func grow(depth int) {
	if depth > 0 {
		grow(depth - 1)
	}
}

func work(rounds int, done chan bool) {
	for round := 0; round < rounds; round++ {
		red1()
		blue1()
		grow(round % 50 / 49 * 2000)
	}
	done <- true
}

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	done := make(chan bool)
	for count := 0; count < 20; count++ {
		go work(100+count, done)
	}
	fmt.Println("ready")
	for count := 0; <-done; count++ {
		go work(100+count%100, done)
		if count%10 == 0 {
			runtime.GC()
		}
	}
}
