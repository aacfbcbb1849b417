package main

import (
	"os"
	"testing"
)

func BenchmarkReport(b *testing.B) {
	for _, size := range benchedFabrics {
		b.Run(size.name, func(b *testing.B) { benchScript(b, size.scenario, "report", "--output", os.DevNull) })
	}
}
