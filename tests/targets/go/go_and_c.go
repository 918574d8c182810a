// Go calls C, which calls Go, which calls C. Each works for a while; or, with "asleep", each blocks a thread.
package main

/*
#include <pthread.h>
#include <unistd.h>

#define KEEP static __attribute__((noinline, unused))
#define NO_TAIL_CALL __asm__ volatile("")

extern void backInGo(int sleeper);

// It takes the frame pointer's register for itself, as larger functions do.
KEEP void c_work(int sleeps) {
	while (sleeps) pause();
	for (volatile int round = 0; round < 200000; ++round) __asm__ volatile("mov $1, %%rbp" : : : "rbp");
}

KEEP void c_inner(int sleeps) { c_work(sleeps); NO_TAIL_CALL; }
KEEP void c_outer(int sleeper) { c_work(sleeper == 1); backInGo(sleeper); NO_TAIL_CALL; }
KEEP void* c_thread(void* unused) { for (;;) c_outer(0); }
KEEP void start_c_thread(void) { pthread_t thread; pthread_create(&thread, NULL, c_thread, NULL); }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

var sum int

//go:noinline
func goWork(sleeps bool) {
	for sleeps {
		syscall.Pause()
	}
	for round := 0; round < 200000; round++ {
		sum = sum*sum + round
	}
}

// It runs on the system stack, on top of the C frames.
//
//go:noinline
func listCallers() {
	for round := 0; round < 100; round++ {
		runtime.Callers(0, make([]uintptr, 32))
	}
}

//export backInGo
func backInGo(sleeper C.int) {
	goWork(sleeper == 2)
	listCallers()
	C.c_inner(sleeper)
}

//go:noinline
func enterC(sleeper C.int) { C.c_outer(sleeper) }

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	switch os.Args[1] {
	case "thread":
		C.start_c_thread()
	case "asleep":
		for sleeper := C.int(1); sleeper <= 3; sleeper++ {
			go enterC(sleeper)
		}
	}
	fmt.Println("ready")
	for os.Args[1] == "busy" {
		enterC(0)
	}
	time.Sleep(time.Hour)
}
