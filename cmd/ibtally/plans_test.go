package main

import (
	"archive/zip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"
)

// writeWorkbook saves sheets, each given as its name and then its lines of CSV.
func writeWorkbook(t *testing.T, path string, sheets ...string) {
	book := excelize.NewFile()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, sheet := range sheets {
		lines := strings.Split(sheet, "\n")
		_, err := book.NewSheet(lines[0])
		must(err)
		for i, line := range lines[1:] {
			cell, _ := excelize.CoordinatesToCellName(1, i+1)
			must(book.SetSheetRow(lines[0], cell, new(strings.Split(line, ","))))
		}
	}
	data, err := book.WriteToBuffer()
	must(err)
	write(t, path, data.String())
}

func TestPlanInAWorkbook(t *testing.T) {
	t.Parallel()
	scenario, plan := filepath.Join(t.TempDir(), "pod.lua"), filepath.Join(t.TempDir(), "plan")
	write(t, scenario, "sim.fat_tree {}")
	writeWorkbook(t, plan,
		"Nodes\nNodeName,NodeType,ServerProfile\ngpu001,host,big\ngpu002,host,small",
		"Links\nA-Node,A-Port,Z-Node,Z-Port,Protocol\ngpu001,ibp26s0,leaf01,1,ib\ngpu001,eth0,tor01,swp1,ethernet",
		"Hall 2\nAs built\n\nA-Node,A-Port,Z-Node,Z-Port\ngpu002,ibp26s0,leaf02,2",
		"Server Profile\nProfile,NIC Name,RDMA Name\nother,ibp26s0,mlx5_7\nbig,ibp26s0,mlx5_0\nsmall,ibp26s0,mlx5_0")
	got := ibtally(t, "--fabric", scenario, "links", "--expect", plan, "--partial")
	isMoved := strings.Contains(got.stdout, "gpu002 ibp26s0 should lead to leaf02 2, and leads to leaf01/2")
	if got.status != 1 || !isMoved || !strings.Contains(got.stdout, "(row 4 of Hall 2)") || !strings.Contains(got.stdout, "1 finding\n") {
		t.Errorf("%+v", got)
	}
	if !strings.Contains(got.stderr, "no cables are taken from Nodes, Server Profile") {
		t.Errorf("the other sheets are not named: %s", got.stderr)
	}
	if got := ibtally(t, "--fabric", plan, "topology"); got.status != 2 || !strings.Contains(got.stderr, "this is a spreadsheet") {
		t.Errorf("%+v", got)
	}
}

func TestDumpInAnArchiveReadsAsItsFolder(t *testing.T) {
	t.Parallel()
	const folder = "../../docs/examples/symptoms"
	dir := t.TempDir()
	pack := func(name string, members ...string) string {
		if got := finish(t, exec.Command("tar", append([]string{"-C", folder, "-caf", filepath.Join(dir, name)}, members...)...)); got.status != 0 {
			t.Fatal(got.stderr)
		}
		return filepath.Join(dir, name)
	}
	zipped := filepath.Join(dir, "run.zip")
	writeZip(t, zipped, folder)

	want := ibtally(t, "--fabric", folder+"/ibdiagnet2", "--format", "json", "cables", "--all")
	for _, archive := range []string{pack("run.tar", "ibdiagnet2"), pack("run.tgz", "."), zipped} {
		got := ibtally(t, "--fabric", archive, "--format", "json", "cables", "--all")
		records := strings.ReplaceAll(got.stdout, archive, folder+"/ibdiagnet2")
		if records != want.stdout || !strings.Contains(got.stderr, "ibdiagnet2.cables is from another run") {
			t.Errorf("%s: %s%s", archive, got.stderr, cmp.Diff(want.stdout, records))
		}
	}
	for want, archive := range map[string]string{
		"has no ibdiagnet2.db_csv": pack("none.tar", "pod.lua"),
		"has several dumps":        pack("two.tar", "--hard-dereference", "ibdiagnet2", "ibdiagnet2"),
	} {
		if got := ibtally(t, "--fabric", archive, "cables"); got.status != 2 || !strings.Contains(got.stderr, want) {
			t.Errorf("%+v, want %s", got, want)
		}
	}
}

func writeZip(t *testing.T, path, folder string) {
	var data strings.Builder
	archive := zip.NewWriter(&data)
	if err := errors.Join(archive.AddFS(os.DirFS(folder)), archive.Close()); err != nil {
		t.Fatal(err)
	}
	write(t, path, data.String())
}
