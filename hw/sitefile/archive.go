package sitefile

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"path"
	"strings"
	"time"
)

// maxMembers is far above the 30 or so files of a run of ibdiagnet.
const maxMembers = 4096

// Member is a file in an archive. It is never written to a disk.
type Member struct {
	Name     string // its path, safe to print
	Modified time.Time
	Data     []byte // unpacked, if it was gzipped
}

func isZip(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

func isTar(data []byte) bool {
	const magicAt = 257
	magic := data[min(magicAt, len(data)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// IsArchive spots tar and zip files.
func IsArchive(data []byte) bool { return isZip(data) || isTar(data) }

// unpacker gathers an archive's members, which share one limit.
type unpacker struct {
	file    string
	members []Member
	room    int // the bytes that are left
}

// ParseArchive gives the plain files of a tar or zip archive.
func ParseArchive(file string, data []byte) ([]Member, error) {
	u := &unpacker{file: file, room: maxFileSize}
	read := u.readTar
	if isZip(data) {
		read = u.readZip
	}
	if err := read(data); err != nil {
		return nil, err
	}
	return u.members, nil
}

func (u *unpacker) damaged(err error) error {
	return Errorf(u.file, 0, "the archive is damaged or encrypted (%v): copy it again, or unpack it yourself", err)
}

func (u *unpacker) readTar(data []byte) error {
	archive := tar.NewReader(bytes.NewReader(data))
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return u.damaged(err)
		}
		if !header.FileInfo().Mode().IsRegular() || header.Typeflag == tar.TypeLink {
			continue
		}
		if err := u.add(Member{Name: header.Name, Modified: header.ModTime}, header.Size, archive); err != nil {
			return err
		}
	}
}

func (u *unpacker) readZip(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return u.damaged(err)
	}
	if unpacksPast(archive, maxFileSize) {
		return unpacksTooFar(u.file, maxFileSize)
	}
	for _, entry := range archive.File {
		if !entry.Mode().IsRegular() {
			continue
		}
		content, err := entry.Open()
		if err != nil {
			return u.damaged(err)
		}
		err = u.add(Member{Name: entry.Name, Modified: entry.Modified}, int64(entry.UncompressedSize64), content)
		content.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// unpacksPast goes by the sizes that a zip file states. Its reader refuses to give more than those.
func unpacksPast(archive *zip.Reader, limit uint64) bool {
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > limit {
			return true
		}
		limit -= entry.UncompressedSize64
	}
	return false
}

func (u *unpacker) add(member Member, size int64, content io.Reader) error {
	if len(u.members) == maxMembers {
		return Errorf(u.file, 0, "the archive has more than the limit of %d files: unpack it, and name the dump's folder", maxMembers)
	}
	if size > int64(u.room) {
		return unpacksTooFar(u.file, maxFileSize)
	}
	packed := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := packed.ReadFrom(content); err != nil {
		return u.damaged(err)
	}

	// Some Windows tools part the folders with backslashes.
	member.Name = path.Clean(strings.ReplaceAll(strings.Map(printable, member.Name), `\`, "/"))
	var err error
	if member.Data, err = Unpack(u.file+"/"+member.Name, packed.Bytes(), u.room+1); err != nil {
		return err
	}
	if u.room -= max(len(member.Data), packed.Len()); u.room < 0 {
		return unpacksTooFar(u.file, maxFileSize)
	}
	u.members = append(u.members, member)
	return nil
}
