// A goroutine in each kind of wait. Each line of its output has a function and what that waits on.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

type order struct{ id int }

type account struct {
	owner   *string
	balance int
	mutex   sync.Mutex
}

var (
	shared  = &account{}
	table   sync.RWMutex
	group   sync.WaitGroup
	cond    = sync.NewCond(&sync.Mutex{})
	orders  = make(chan *order)
	results = make(chan string)
	quit    = make(chan struct{})
	count   int
)

func inlinedLock(of *account) { of.mutex.Lock() }
func lockMutex(of *account)   { inlinedLock(of); of.balance++ }
func lockToWrite()            { table.Lock() }
func lockToRead()             { table.RLock() }
func awaitGroup()             { group.Wait() }
func awaitCond()              { cond.L.Lock(); cond.Wait() }
func receive()                { <-orders }
func send(text string)        { results <- text }
func receiveNil(c chan int)   { <-c }
func sleep()                  { time.Sleep(time.Hour) }
func readFile(file *os.File)  { file.Read(make([]byte, 1)) }
func readInKernel(fd int)     { syscall.Read(fd, make([]byte, 1)) }
func finalize(*account)       { select {} }

func choose() {
	select {
	case <-orders:
	case <-quit:
	}
}

func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
	}
	<-quit
}

func spin() {
	for {
		count++
	}
}

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	shared.mutex.Lock()
	table.RLock()
	group.Add(1)
	var ends [2]int
	syscall.Pipe2(ends[:], syscall.O_NONBLOCK)
	go readFile(os.NewFile(uintptr(ends[0]), "pipe"))
	fmt.Printf("ready\nreadFile %d\n", ends[0])
	syscall.Pipe(ends[:])
	go readInKernel(ends[0])

	// The first waits for the reader, and the second for the first.
	go lockToWrite()
	go lockToWrite()
	for table.TryRLock() {
		table.RUnlock()
		runtime.Gosched()
	}
	go lockToRead()
	go lockMutex(shared)
	go lockMutex(shared)
	go awaitGroup()
	go awaitCond()
	go receive()
	go send("done")
	go choose()
	go receiveNil(nil)
	go sleep()
	go func() { <-quit }()
	go descend(20)
	if len(os.Args) > 1 {
		go descend(5000)
		go spin()
		go spin()
		runtime.SetFinalizer(&account{}, finalize)
		runtime.GC()
	}
	fmt.Printf("lockMutex %p\nlockToWrite %p\nlockToRead %p\n", &shared.mutex, &table, &table)
	fmt.Printf("awaitGroup %p\nawaitCond %p\nreceive %p\nsend %p\n", &group, cond, orders, results)
	select {}
}
