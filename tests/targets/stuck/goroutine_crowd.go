// As many parked goroutines as its argument says, in four kinds of wait and at eight depths. At each SIGUSR1 it dumps
// them itself, and prints the seconds and megabytes that this took.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var mutex sync.Mutex
var started sync.WaitGroup
var quit = make(chan struct{})

func serve(kind, depth int) {
	if depth > 0 {
		serve(kind, depth-1)
		return
	}
	started.Done()
	switch kind {
	case 0:
		mutex.Lock()
	case 1:
		make(chan int) <- 1
	case 2:
		time.Sleep(time.Hour)
	default:
		select {
		case <-make(chan string):
		case <-quit:
		}
	}
}

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	count, _ := strconv.Atoi(os.Args[1])
	mutex.Lock()
	started.Add(count)
	for index := 0; index < count; index++ {
		go serve(index%4, index/4%8)
	}
	started.Wait()
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, syscall.SIGUSR1)
	text := make([]byte, 2048*count)
	fmt.Println("ready")
	for range requests {
		start := time.Now()
		size := runtime.Stack(text, true)
		fmt.Println(time.Since(start).Seconds(), float64(size)/(1<<20))
	}
}
