package main

// What Pyroscope and Parca ask of a profile with their default settings, as read from their source of August and July
// 2026. Both also want every index and id to refer to something, which pprof's parser has checked by now.

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/pprof/profile"
)

// Alloy's own labels, and a few of the user's for the target.
const targetLabels = 14

// Newer releases take any name, unless told to keep to these.
var plainName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// Why Pyroscope would refuse the profile, or store something else than it says.
func pyroscopeRefusals(p *profile.Profile, unpackedBytes int, arrival time.Time) []string {
	age := arrival.Sub(time.Unix(0, p.TimeNanos))
	anyLabel := func(is func(name string, values []string) bool) bool {
		return anySample(p, func(s *profile.Sample) bool {
			return slices.ContainsFunc(slices.Collect(maps.Keys(s.Label)), func(name string) bool {
				return is(name, s.Label[name])
			})
		})
	}
	isBadText := func(text string) bool { return len(text) > 65535 || !utf8.ValidString(text) }
	return failed(map[string]bool{
		"older than an hour":      age >= time.Hour,
		"from the future":         age <= -10*time.Minute,
		"over 4 MiB":              unpackedBytes > 4<<20,
		"over the burst of 2 MiB": unpackedBytes > 2<<20,
		"over 16,000 samples":     len(p.Sample) > 16000,
		"no sample type":          len(p.SampleType) == 0,
		"a dash in a sample type": slices.ContainsFunc(p.SampleType, func(kind *profile.ValueType) bool {
			return strings.Contains(kind.Type, "-")
		}),
		"no period type":      p.PeriodType == nil || p.PeriodType.Type == "",
		"a stack is cut":      anySample(p, func(s *profile.Sample) bool { return len(s.Location) > 1000 }),
		"over 30 label names": anySample(p, func(s *profile.Sample) bool { return len(s.Label)+targetLabels > 30 }),
		"a bad label name": anyLabel(func(name string, _ []string) bool {
			return len(name) > 1024 || !plainName.MatchString(name)
		}),
		"a bad label value": anyLabel(func(_ string, values []string) bool {
			return len(values) != 1 || len(values[0]) > 2048 || !utf8.ValidString(values[0])
		}),
		"a label that the target overrules": anyLabel(func(name string, _ []string) bool {
			return strings.HasPrefix(name, "__") || slices.Contains([]string{"instance", "job", "service_name"}, name)
		}),
		"a bad symbol": slices.ContainsFunc(p.Comments, isBadText) ||
			slices.ContainsFunc(p.Function, func(f *profile.Function) bool {
				return isBadText(f.Name) || isBadText(f.Filename)
			}),
	})
}

// Pyroscope drops a whole sample for one negative value.
func pyroscopeKeeps(p *profile.Profile) []*profile.Sample {
	return slices.DeleteFunc(slices.Clone(p.Sample), func(s *profile.Sample) bool { return slices.Min(s.Value) < 0 })
}

// Why Parca would refuse the profile, or show something else than it says.
func parcaFaults(p *profile.Profile) []string {
	return failed(map[string]bool{
		"no time":           p.TimeNanos <= 0,
		"taken for a delta": p.DurationNanos != 0,
		"ids out of order": !countsFromOne(p.Mapping, func(m *profile.Mapping) uint64 { return m.ID }) ||
			!countsFromOne(p.Location, func(l *profile.Location) uint64 { return l.ID }) ||
			!countsFromOne(p.Function, func(f *profile.Function) uint64 { return f.ID }),
		"a sample with no stack":  anySample(p, func(s *profile.Sample) bool { return len(s.Location) == 0 }),
		"a frame with no symbols": slices.ContainsFunc(p.Location, func(l *profile.Location) bool { return len(l.Line) == 0 }),
		"a comment that describes an executable": slices.ContainsFunc(p.Comments, func(comment string) bool {
			return strings.HasPrefix(comment, "executableInfo=")
		}),
	})
}

func anySample(p *profile.Profile, is func(*profile.Sample) bool) bool {
	return slices.ContainsFunc(p.Sample, is)
}

func countsFromOne[T any](list []T, id func(T) uint64) bool {
	for index, item := range list {
		if id(item) != uint64(index+1) {
			return false
		}
	}
	return true
}

func failed(isBroken map[string]bool) []string {
	maps.DeleteFunc(isBroken, func(_ string, broken bool) bool { return !broken })
	return slices.Sorted(maps.Keys(isBroken))
}
