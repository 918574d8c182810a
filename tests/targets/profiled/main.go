// Writes Go's own CPU, heap and goroutine profiles into the current folder.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte
var sum uint64

//go:noinline
func spin(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
		for step := uint64(0); step < 1000000; step++ {
			sum = sum*31 + step
		}
	}
}

//go:noinline
func hoard() {
	for count := 0; count < 64; count++ {
		kept = append(kept, make([]byte, 1<<20))
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	must(err)
	return file
}

func main() {
	must(pprof.StartCPUProfile(create("cpu.pprof")))
	pprof.Do(context.Background(), pprof.Labels("tenant", "a"), func(context.Context) { spin(time.Second) })
	pprof.StopCPUProfile()
	hoard()
	runtime.GC()
	must(pprof.Lookup("heap").WriteTo(create("heap.pprof"), 0))
	must(pprof.Lookup("goroutine").WriteTo(create("goroutine.pprof"), 0))
}
