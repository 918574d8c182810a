package main

import (
	"fmt"
	"syscall"
)

type Cart struct{ total uint64 }

//go:noinline
func (cart *Cart) leaf() {
	for round := uint64(0); round < 1000000; round++ {
		cart.total = cart.total*cart.total ^ round
	}
}

func inlined(cart *Cart) { cart.leaf() }

//go:noinline
func middle(cart *Cart) { inlined(cart) }

//go:noinline
func outer() {
	for cart := new(Cart); ; {
		middle(cart)
	}
}

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	fmt.Println("ready")
	outer()
}
