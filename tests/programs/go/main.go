// Uses the parts of Go's runtime that go round libc, and prints JSON with times in nanoseconds.
// Built with cgo it opens the device first; without, it is a static program.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"
)

type report map[string]any

var sink uint64

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

//go:noinline
func compute(span time.Duration) {
	for start := processorTime(); processorTime()-start < span; {
		for step := 0; step < 1000000; step++ {
			sink = sink*sink + 3
		}
	}
}

func timed(body func()) time.Duration {
	start := time.Now()
	body()
	return time.Since(start)
}

func sleepers() {
	var group sync.WaitGroup
	for n := 0; n < 100; n++ {
		group.Add(1)
		go func() {
			defer group.Done()
			time.Sleep(250 * time.Millisecond)
		}()
	}
	group.Wait()
}

func clock() report {
	return report{"sleep": timed(sleepers), "work": timed(func() { compute(300 * time.Millisecond) })}
}

func command() report {
	var output []byte
	var err error
	taken := timed(func() { output, err = exec.Command("sh", "-c", "sleep 0.25; hostname").Output() })
	check(err)
	return report{"output": string(output), "taken": taken}
}

func profile() report {
	var packed bytes.Buffer
	check(pprof.StartCPUProfile(&packed))
	compute(300 * time.Millisecond)
	pprof.StopCPUProfile()
	reader, err := gzip.NewReader(&packed)
	check(err)
	samples, err := io.ReadAll(reader)
	check(err)
	// A profile names only the functions that it sampled.
	return report{"sampled": bytes.Contains(samples, []byte("main.compute"))}
}

// The collector stops these goroutines by SIGURG, and never sends one twice.
func collect() report {
	runtime.GOMAXPROCS(4)
	go func() {
		for {
		}
	}()
	go func() {
		for value := uint64(1); value != 0; {
			value = value*6364136223846793005 + 2
		}
	}()
	for n := 0; n < 20; n++ {
		runtime.GC()
	}
	var figures runtime.MemStats
	runtime.ReadMemStats(&figures)
	return report{"collections": figures.NumForcedGC}
}

func main() {
	modes := map[string]func() report{"clock": clock, "exec": command, "profile": profile, "collect": collect}
	useDevice := openDevice()
	result := modes[os.Args[1]]()
	useDevice()
	check(json.NewEncoder(os.Stdout).Encode(result))
}
