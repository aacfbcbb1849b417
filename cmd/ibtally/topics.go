package main

import (
	"embed"
	"io/fs"
)

// Each file NAME.txt in topics is what `ibtally help NAME` prints.
//
//go:embed topics/*.txt
var topicFiles embed.FS

func helpTopics() fs.FS {
	topics, _ := fs.Sub(topicFiles, "topics") // the name is valid
	return topics
}
