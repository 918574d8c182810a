// An HTTP service on the loopback interface that speaks JSON and makes garbage. Given a port, it is the load.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

type item struct {
	Name  string
	Price float64
	Tags  map[string]string
}

type order struct {
	Placed time.Time
	Items  []item
}

var lock sync.Mutex
var recent [2000]*order
var count int

func placeOrder(writer http.ResponseWriter, request *http.Request) {
	placed := &order{Placed: time.Now()}
	if json.NewDecoder(request.Body).Decode(&placed.Items) != nil {
		writer.WriteHeader(http.StatusBadRequest)
		return
	}
	lock.Lock()
	recent[count%len(recent)] = placed
	count++
	lock.Unlock()
	json.NewEncoder(writer).Encode(placed)
}

// Some clients connect anew for each request, so that goroutines start and their stacks grow.
func keepOrdering(port int, keepsConnection bool) {
	var items []item
	for index := 0; index < 20; index++ {
		items = append(items, item{fmt.Sprint("item ", index), float64(index), map[string]string{"size": "large"}})
	}
	address := fmt.Sprint("http://127.0.0.1:", port)
	body, _ := json.Marshal(items)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: !keepsConnection}}
	for {
		if response, err := client.Post(address, "application/json", bytes.NewReader(body)); err == nil {
			io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	}
}

func main() {
	if len(os.Args) > 1 {
		port, err := strconv.Atoi(os.Args[1])
		if err != nil {
			panic(err)
		}
		for client := 0; client < 16; client++ {
			go keepOrdering(port, client > 0)
		}
		fmt.Println("ready")
		select {}
	}
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Printf("ready\n%d\n", listener.Addr().(*net.TCPAddr).Port)
	http.Serve(listener, http.HandlerFunc(placeOrder))
}
