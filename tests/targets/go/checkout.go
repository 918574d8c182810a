// A fixed amount of work, with a hot call that Go inlines only if a profile tells it to.
package main

import "fmt"

func price[T int | uint64](value T) T {
	for round := 0; round < 3; round++ {
		value = value*31 + value>>3 ^ value<<5 + value*value ^ value>>7 + value<<2 ^ value*17
		value = value*29 + value>>4 ^ value<<6 + value*value ^ value>>9 + value<<1 ^ value*13
		value = value*23 + value>>5 ^ value<<7 + value*value ^ value>>2 + value<<3 ^ value*11
	}
	return value
}

func tax(value uint64) uint64 {
	for round := 0; round < 3; round++ {
		value = value*31 + value>>3 ^ value<<5 + value*value ^ value>>7 + value<<2 ^ value*17
		value = value*29 + value>>4 ^ value<<6 + value*value ^ value>>9 + value<<1 ^ value*13
		value = value*23 + value>>5 ^ value<<7 + value*value ^ value>>2 + value<<3 ^ value*11
	}
	return value
}

//go:noinline
func checkout(sum uint64) uint64 {
	for item := 0; item < 1000; item++ {
		sum += price(sum)
		sum += tax(sum)
	}
	return sum
}

func main() {
	sum := uint64(1)
	for round := 0; round < 10000; round++ {
		sum = checkout(sum)
	}
	fmt.Println(sum)
}
