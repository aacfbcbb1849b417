package sitefile

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// zipThatClaims makes a zip file whose one member has a size and no content.
func zipThatClaims(t testing.TB, name string, size uint64) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: size})
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func tarOf(t testing.TB, members ...Member) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, member := range members {
		err := archive.WriteHeader(&tar.Header{Name: member.Name, Size: int64(len(member.Data))})
		if _, failure := archive.Write(member.Data); err != nil || failure != nil {
			t.Fatal(err, failure)
		}
	}
	archive.Close()
	return data.Bytes()
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data) // a buffer takes everything
	writer.Close()
	return packed.Bytes()
}

func TestArchiveMembersAreUnpackedAndSafeToName(t *testing.T) {
	data := tarOf(t, Member{Name: "./run\\a\x1b.gz", Data: gzipped([]byte("text"))})
	members, err := ParseArchive("f", data)
	if !IsArchive(data) || err != nil || members[0].Name != "run/a .gz" || string(members[0].Data) != "text" {
		t.Errorf("%v, %v", members, err)
	}
}

func TestArchiveLimits(t *testing.T) {
	var claim bytes.Buffer
	if err := tar.NewWriter(&claim).WriteHeader(&tar.Header{Name: "a", Size: 1 << 32}); err != nil {
		t.Fatal(err)
	}
	small := Member{Name: "a.gz", Data: gzipped(make([]byte, 1<<20))}
	for i, c := range []struct {
		data []byte
		want string
	}{
		{zipThatClaims(t, "a", 1<<63), "limit of 256 MiB"},
		{claim.Bytes(), "limit of 256 MiB"},
		{tarOf(t, slices.Repeat([]Member{small}, 257)...), "limit of 256 MiB"},
		{tarOf(t, slices.Repeat([]Member{{Name: "a"}}, maxMembers+1)...), "limit of 4096 files"},
		{zipThatClaims(t, "a", 10), "is damaged"},
		{tarOf(t, small)[:600], "is damaged"},
	} {
		if _, err := ParseArchive("f", c.data); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("archive %d: %v, want %s", i, err, c.want)
		}
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(tarOf(f, Member{Name: "run/a.gz", Data: gzipped([]byte("text"))}))
	f.Add(zipThatClaims(f, "a", 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		members, _ := ParseArchive("f", data)
		for _, member := range members {
			if strings.ContainsFunc(member.Name, unicode.IsControl) {
				t.Errorf("the name %q is not safe to print", member.Name)
			}
		}
	})
}
