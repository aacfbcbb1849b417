package sitefile

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestQuotesSwallowNoRows(t *testing.T) {
	for rows, want := range map[string]string{
		"a,1,b,2,\"new\nc,1,d,2,x\n":                  "f:2: a cell runs on",
		"a,1,b,2,\"new\nc,1,d,2,\"old\"\n":            "f:2: a cell runs on",
		"a,1,b,2,\"new\nc,1,d,2,19\"\n":               "f:2: a cell runs on",
		"\"a,1,b,2,new\nc\",1,d,2,x\n":                "f:2: a cell runs on",
		"a,1,b,2,\"new\nc, 1, d, 2, 19\"\n":           "f:2: a cell runs on",
		"a,1,b,2,19\" rack\nc,1,d,2,x\n":              "3 rows",
		"a,1,b,2,\"two\nlines, so far\"\nc,1,d,2,x\n": "3 rows",
		"\"two\nlines\",1,b,2,x\nc,1,d,2,x\n":         "3 rows",
		"a,1,b,2,x\nc,1,d,2,\"the last\n":             "3 rows",
	} {
		sheets, err := parseSheets("f", []byte("From,Port,To,Port,Note\n"+rows))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(len(sheets[0].Rows), " rows")
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q: %s, want %s", rows, got, want)
		}
	}
}

// workbook sets each cell, which is named as in "Links!B2". It hides a sheet called Old.
func workbook(t testing.TB, cells ...any) []byte {
	book := excelize.NewFile()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for i := 0; i < len(cells); i += 2 {
		sheet, cell, _ := strings.Cut(fmt.Sprint(cells[i]), "!")
		_, err := book.NewSheet(sheet)
		must(err)
		must(book.SetCellValue(sheet, cell, cells[i+1]))
		must(book.SetSheetVisible(sheet, sheet != "Old"))
	}
	data, err := book.WriteToBuffer()
	must(err)
	return data.Bytes()
}

func TestWorkbookKeepsItsRowNumbers(t *testing.T) {
	data := workbook(t, "Links!A2", " leaf01\u00a0", "Links!C2", 17, "Links!B5", "17/1", "Old!A1", "x", "Nodes!A1", "n")
	sheets, err := parseSheets("f", data)
	if got := fmt.Sprint(sheets, err); got != "[{Links [{2 [leaf01  17]} {5 [ 17/1]}]} {Nodes [{1 [n]}]}] <nil>" {
		t.Error(got)
	}
}

// wideWorkbook is small, and has a cell in the last column of each row.
func wideWorkbook(t *testing.T) []byte {
	book := excelize.NewFile()
	stream, err := book.NewStreamWriter("Sheet1")
	for row := 1; row <= 300 && err == nil; row++ {
		err = stream.SetRow(fmt.Sprint("XFD", row), []any{1})
	}
	var data bytes.Buffer
	if err != nil || stream.Flush() != nil || book.Write(&data) != nil {
		t.Fatal("the workbook was not written: ", err)
	}
	return data.Bytes()
}

func TestWorkbookLimits(t *testing.T) {
	for want, data := range map[string][]byte{
		"limit of 4194304 cells": wideWorkbook(t),
		"limit of 64 MiB":        zipThatClaims(t, "xl/workbook.xml", maxWorkbookSize+1),
		"is damaged":             zipThatClaims(t, "xl/workbook.xml", 10),
		"all empty or hidden":    workbook(t, "Old!A1", 1),
	} {
		if _, err := parseSheets("f", data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func TestUnreadFilesAreNamed(t *testing.T) {
	for want, text := range map[string]string{
		".lst file":          "{ SW Ports:41 SystemGUID:0002c90300bb0100 NodeGUID:0002c90300bb0100 {leaf01} LID:0001 PN:0c } { CA",
		".net_dump file":     "\"leaf01\", Mellanox, 0x0002c90300bb0100, LID 1\n  1/1/1 : 1 : ACT : LINK UP : 5 : 4x : 100 : RS : NO-RTR",
		".net_dump_ext file": "Ty : # : #IB : GUID : LID : Sta : PhysSta",
		".pm file":           "------\nPort=1 Lid=0x0001 GUID=0x0002c90300bb0100\n------\nlink_down_counter=0x00000000",
		".topo plan":         "MQM9700 leaf01\r\n  P1 -4x-100G-> HCA_1 node01 U1/P1",
		"mlxlink's output":   "\x1b[32mOperational Info\x1b[0m\n----------------\nState : Active",
		"mlxlink's":          "{\n \"result\" : {\n  \"output\" : {\n   \"Operational Info\" : {",
		".xls workbook":      "\xd0\xcf\x11\xe0\xa1\xb1",
		"with xz":            "\xfd7zXZ\x00\x00",
	} {
		if _, err := parseSheets("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func FuzzSheets(f *testing.F) {
	f.Add([]byte("sep=;\r\nFrom;Port;To;Port\r\na;1;\"b\nc\";2\r\n"))
	f.Add(workbook(f, "Links!A1", "From", "Links!B2", 17))
	f.Fuzz(func(t *testing.T, data []byte) {
		sheets, err := parseSheets("f", data)
		if err == nil && len(sheets) == 0 {
			t.Fatal("neither a sheet nor an error")
		}
		for _, sheet := range sheets {
			last := 0
			for _, row := range sheet.Rows {
				if row.Line <= last || row.Filled() == 0 {
					t.Fatalf("%v after line %d", row, last)
				}
				last = row.Line
			}
		}
	})
}
