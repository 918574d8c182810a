// A server whose handler gives up on a slow lookup, which then has nobody to send to. It is its own client, and
// leaves more connections idle than it has leaked goroutines.
package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"
)

var backendAnswers = make(chan struct{})
var connections []net.Conn

func lookUpPrice(price chan<- int) {
	<-backendAnswers
	price <- 42
}

func handleQuote(response http.ResponseWriter, _ *http.Request) {
	price := make(chan int)
	go lookUpPrice(price)
	select {
	case found := <-price:
		fmt.Fprint(response, found)
	case <-time.After(time.Millisecond):
		response.WriteHeader(http.StatusGatewayTimeout)
	}
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	http.HandleFunc("/quote", handleQuote)
	http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go http.Serve(listener, nil)
	for count := 0; count < 300; count++ {
		connection := must(net.Dial("tcp", listener.Addr().String()))
		connections = append(connections, connection)
		path := [...]string{"/quote", "/health"}[count%2]
		fmt.Fprintf(connection, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path)
		must(http.ReadResponse(bufio.NewReader(connection), nil))
	}
	close(backendAnswers)
	fmt.Println("ready")
	select {}
}
