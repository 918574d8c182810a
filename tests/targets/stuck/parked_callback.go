// One goroutine sleeps in C. Two wait in calls from C: on a thread of Go's, and on one of C's.
package main

/*
#include <pthread.h>
#include <unistd.h>

extern void waitInGo(void);

static inline void call_back(void) { waitInGo(); }
static inline void* run_thread(void* unused) { waitInGo(); return unused; }
static inline void start_thread(void) { pthread_t thread; pthread_create(&thread, NULL, run_thread, NULL); }
*/
import "C"

import (
	"fmt"
	"syscall"
)

var never = make(chan int)

//export waitInGo
func waitInGo() { <-never }

func callBack() { C.call_back() }

func sleepInC() {
	for {
		C.pause()
	}
}

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	go callBack()
	go sleepInC()
	C.start_thread()
	fmt.Println("ready")
	select {}
}
