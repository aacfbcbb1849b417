package sitefile

import (
	"archive/zip"
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Limits of a workbook. A plan of 50,000 cables in 15 columns unpacks to about 35 MiB.
const (
	maxWorkbookSize = 64 << 20
	maxCells        = 1 << 22 // with the empty ones before the last of each row, and one for each empty row
)

func zipOf(data []byte) *zip.Reader {
	if !isZip(data) {
		return nil
	}
	archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data))) // a damaged one is nil, and no workbook
	return archive
}

// IsWorkbook spots an .xlsx file by what it holds.
func IsWorkbook(data []byte) bool {
	archive := zipOf(data)
	return archive != nil && slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "xl/workbook.xml" })
}

func damagedWorkbook(file string, why any) error {
	return Errorf(file, 0, "the workbook is damaged (%s): copy it again, or save its sheet as CSV", strings.Map(printable, fmt.Sprint(why)))
}

func parseWorkbook(file string, data []byte) (sheets []Sheet, err error) {
	if unpacksPast(zipOf(data), maxWorkbookSize) {
		return nil, Errorf(file, 0, "the workbook unpacks to more than the limit of %d MiB: save its sheet as CSV", maxWorkbookSize>>20)
	}
	// The library trusts some of the indexes that a file gives it.
	defer func() {
		if failure := recover(); failure != nil {
			sheets, err = nil, damagedWorkbook(file, failure)
		}
	}()

	// With equal limits it needs no temporary file. Raw values keep a date from passing for a cage label such as 1/17.
	options := excelize.Options{UnzipSizeLimit: maxWorkbookSize, UnzipXMLSizeLimit: maxWorkbookSize, RawCellValue: true}
	book, err := excelize.OpenReader(bytes.NewReader(data), options)
	if err != nil {
		return nil, damagedWorkbook(file, err)
	}
	defer book.Close()

	reader := &bookReader{file: file, book: book, room: maxCells}
	for _, name := range book.GetSheetList() {
		if isVisible, _ := book.GetSheetVisible(name); !isVisible { // the name is the book's own
			continue
		}
		rows, err := reader.rows(name)
		if err != nil {
			return nil, err
		}
		if len(rows) > 0 {
			sheets = append(sheets, Sheet{strings.Map(printable, name), rows})
		}
	}
	if len(sheets) == 0 {
		return nil, Errorf(file, 0, "the workbook's sheets are all empty or hidden: is it the right file?")
	}
	return sheets, nil
}

type bookReader struct {
	file string
	book *excelize.File
	room int // the cells that are left
}

func (r *bookReader) rows(sheet string) (rows []Row, err error) {
	cursor, err := r.book.Rows(sheet)
	if err != nil {
		return nil, damagedWorkbook(r.file, err)
	}
	defer cursor.Close()
	for line := 1; cursor.Next(); line++ {
		cells, err := cursor.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, damagedWorkbook(r.file, err)
		}
		if r.room -= max(len(cells), 1); r.room < 0 {
			return nil, Errorf(r.file, 0, "the workbook has more than the limit of %d cells: save its sheet as CSV", maxCells)
		}
		for i, cell := range cells {
			cells[i] = typography.Replace(cell)
		}
		if row := trimmedRow(line, cells); row.Filled() > 0 {
			rows = append(rows, row)
		}
	}
	if err := cursor.Error(); err != nil {
		return nil, damagedWorkbook(r.file, err)
	}
	return rows, nil
}
