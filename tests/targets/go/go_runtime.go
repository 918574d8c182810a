// Keeps Go's runtime busy off the goroutine's own stack, in a way that the argument chooses.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

type node struct{ next *node }

var kept []*node
var sum int64

//go:noinline
func listCallers() { runtime.Callers(0, make([]uintptr, 32)) }

//go:noinline
func readStats() { runtime.ReadMemStats(new(runtime.MemStats)) }

//go:noinline
func readClock() { sum += time.Now().UnixNano() }

var signals = make(chan os.Signal, 1)

// The handler must wake the signal's receiver, and a system call is where a stop is most often noticed.
//
//go:noinline
func signalSelf() {
	syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGWINCH)
	<-signals
}

//go:noinline
func makeGarbage() {
	sum++
	kept[sum%int64(len(kept))] = &node{&node{}}
}

//go:noinline
func descend(depth int, work func()) {
	if depth > 1 {
		descend(depth-1, work)
	}
	for {
		work()
	}
}

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	works := map[string]func(){
		"callers": listCallers, "stats": readStats, "clock": readClock, "signals": signalSelf, "garbage": makeGarbage}
	depth := 3
	if len(os.Args) > 2 {
		fmt.Sscan(os.Args[2], &depth)
	}
	kept = make([]*node, 1<<18)
	if os.Args[1] == "signals" {
		signal.Notify(signals, syscall.SIGWINCH)
	}
	fmt.Println("ready")
	descend(depth, works[os.Args[1]])
}
