// Stores plays Alloy, Pyroscope and Parca to the scrapes of one target, and prints as JSON what they make of each.
//
// Usage: go run . FILE...
//
// Alloy's subtraction and Parca's parser are the real code. The rules of Pyroscope and Parca are in rules.go.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/DataDog/dd-trace-go/v2/profiler/internal/fastdelta"
	"github.com/DataDog/dd-trace-go/v2/profiler/internal/pprofutils"
	"github.com/google/pprof/profile"
)

type outcome struct {
	// The rules that the scrape breaks.
	Broken []string `json:"broken"`
	// What Parca stores: the scrape as it is.
	Parca []row `json:"parca"`
	// What Pyroscope stores, of what Alloy sends. Alloy keeps the first scrape to itself.
	Pyroscope []row `json:"pyroscope"`
	// The series that Pyroscope has had to make so far.
	Series int `json:"series"`
}

// The samples that have one innermost frame, one outermost frame and one set of labels.
type row struct {
	Line      string            `json:"line"`
	Root      string            `json:"root"`
	Labels    map[string]string `json:"labels"`
	Objects   int64             `json:"objects"`
	Allocated int64             `json:"allocated"`
	InUse     int64             `json:"inUse"`
}

func main() {
	alloy := fastdelta.NewDeltaComputer(
		pprofutils.ValueType{Type: "alloc_objects", Unit: "count"},
		pprofutils.ValueType{Type: "alloc_space", Unit: "bytes"},
	)
	series := map[string]bool{}
	var outcomes []outcome
	for index, path := range os.Args[1:] {
		message := must(io.ReadAll(must(gzip.NewReader(must(os.Open(path))))))
		scrape := must(profile.ParseData(message))
		arrival := must(os.Stat(path)).ModTime()
		// Alloy sends at most the scrape, so the limits hold however busy the program is.
		broken := append(pyroscopeRefusals(scrape, len(message), arrival), parcaFaults(scrape)...)
		result := outcome{Parca: rows(scrape.Sample), Pyroscope: []row{}}

		var sent bytes.Buffer
		if err := alloy.Delta(message, &sent); err != nil {
			broken = append(broken, "Alloy fails")
		} else if index > 0 {
			delta := must(profile.ParseData(sent.Bytes()))
			kept := pyroscopeKeeps(delta)
			broken = append(broken, failed(map[string]bool{
				"a total fell":       len(kept) < len(delta.Sample),
				"time did not go on": time.Duration(delta.DurationNanos) <= 0,
			})...)
			for _, sample := range kept {
				for _, kind := range delta.SampleType {
					series[fmt.Sprint(kind.Type, sample.Label)] = true
				}
			}
			result.Pyroscope = rows(kept)
		}
		result.Broken, result.Series = append([]string{}, broken...), len(series)
		outcomes = append(outcomes, result)
	}
	os.Stdout.Write(must(json.Marshal(outcomes)))
}

func rows(samples []*profile.Sample) []row {
	all, places := []row{}, map[string]int{}
	for _, sample := range samples {
		empty := row{Labels: map[string]string{}}
		if stack := sample.Location; len(stack) > 0 {
			empty.Line, empty.Root = name(stack[0]), name(stack[len(stack)-1])
		}
		for key, values := range sample.Label {
			empty.Labels[key] = values[0]
		}
		key := fmt.Sprint(empty)
		if _, known := places[key]; !known {
			places[key], all = len(all), append(all, empty)
		}
		sum := &all[places[key]]
		sum.Objects += sample.Value[0]
		sum.Allocated += sample.Value[1]
		sum.InUse += sample.Value[3]
	}
	return all
}

func name(location *profile.Location) string {
	return fmt.Sprintf("%s:%d", location.Line[0].Function.Name, location.Line[0].Line)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
