package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func writeFile(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSnapshotHoldsTheSubnetAndNoKey(t *testing.T) {
	t.Parallel()
	scenario := writeFile(t, "fabric.lua", `sim.fat_tree {}
		sim.start_manager { port = "gpu005", rival = true }
		sim.set_attribute { port = "gpu001", attribute = "SMInfo", values = { SMKey = "0x5ec2e75ec2e7" } }
		sim.set_attribute { port = "gpu002", attribute = 0xff17, values = { data = "6869" .. ("00"):rep(62) } }`)
	const own = `local own = smp.declare { name = "Own", id = 0xff17, fields = { { name = "Words", offset = 0, bits = 80, type = "text" } } } `
	file := filepath.Join(t.TempDir(), "snap")
	const save = `local sets = { "errors", "traffic", "managers", "SMInfo", "PKeyTable", "LinkRecord", own }
		history.save(FILE, pma.sweep("all", { sets = sets }))`
	script := writeFile(t, "save.lua", own+strings.Replace(save, "FILE", strconv.Quote(file), 1))
	saved := ibtally(t, "--fabric", scenario, "--trace", script)
	expect(t, saved, 0, "SMState=3")
	if strings.Contains(saved.stderr, "5ec2e7") {
		t.Error("the trace shows the manager's key")
	}

	expect(t, ibtally(t, "--fabric", file, "health"), 1, "two-masters")
	read := writeFile(t, "read.lua", own+`local sample = pma.read("gpu002", { sets = { own, "PKeyTable" } })
		local key = pma.read("gpu001", { sets = { "SMInfo" } }):names()
		print(sample.Words, sample.PKey0, #sa.query("LinkRecord", { FromLID = fabric.locate("gpu002").lid }), table.concat(key, " "))
		print(select(2, sa.query("NodeRecord")).kind, select(2, smp.query("gpu002", "SLToVLTable")).kind)`)
	expect(t, ibtally(t, "--fabric", file, read), 3, "hi\t65535\t1\tSMGuid ActCount Priority SMState", "not-stored\tnot-stored")
}

// twoNodes is a dump with no counters, whose switch says that a manager runs there.
const twoNodes = `START_NODES
NodeDesc,NumPorts,NodeType,NodeGUID,DeviceID
"edge",4,2,0x10,54000
"login mlx5_0",1,1,0x20,4123
END_NODES
START_PORTS
NodeGuid,PortGuid,PortNum,LID,CapMsk,PortState,PortPhyState,LinkWidthActv,LinkWidthSup,LinkWidthEn,LinkSpeedActv,LinkSpeedSup,LinkSpeedEn
0x10,0x10,0,1,2,4,5,2,2,2,1,1,1
0x10,0x10,1,0,0,4,5,2,2,2,1,1,1
0x20,0x21,1,2,0,4,5,2,2,2,1,1,1
END_PORTS
START_LINKS
NodeGuid1,PortNum1,NodeGuid2,PortNum2
0x10,1,0x20,1
END_LINKS
`

func TestDumpWithoutCountersHasItsInventory(t *testing.T) {
	t.Parallel()
	dump := writeFile(t, "a.db_csv", twoNodes+`START_GENERAL_INFO_SMP
NodeGUID,FWInfo_Extended_Major,FWInfo_Extended_Minor,FWInfo_Extended_SubMinor
0x10,27,2010,6102
0x20,20,39,1002
END_GENERAL_INFO_SMP
`)
	expect(t, ibtally(t, "--fabric", dump, "inventory"), 0, "27.2010.6102", "20.39.1002")
}

func TestDumpsManagersAreJudged(t *testing.T) {
	t.Parallel()
	const header, end = "START_SM_INFO\nNodeGUID,PortNumber,Sm_Key,SmState,Priority\n", "END_SM_INFO\n"
	for _, c := range []struct {
		section, want string
		status        int
	}{
		{header + "0x10,0,0x1,3,12\n0x20,1,0x1,3,0\n" + end, "two-masters", 1},
		{header + "0x10,0,0x1,2,12\n" + end, "no-master", 1},
		{header + end, "gave no state", 3},
		{header + "0x10,0,0x1,2,12\n", "cut short inside SM_INFO", 3},
		{"", "no counters", 3},
	} {
		expect(t, ibtally(t, "--virtual-time", "--fabric", writeFile(t, "a.db_csv", twoNodes+c.section), "health"), c.status, c.want)
	}
}

// BenchmarkSubnetChecks counts the MADs of health's two readings of 12,000 ports, with and without the sets that the
// checks of the managers and the settings use.
func BenchmarkSubnetChecks(b *testing.B) {
	scenario := writeFile(b, "tree.lua", `sim.fat_tree { pods = 20, leaves = 10, spines = 10, hosts = 10 }
		sim.traffic { age = "30d" }
		sim.start_manager { port = "gpu030" }`)
	count := func(leftOut string) float64 {
		script := writeFile(b, "count.lua", `local diagnosis, readings = require "ibtally.diagnosis", require "ibtally.readings"
			local sets = {}
			for _, set in ipairs(diagnosis.options({}).sets) do
				sets[#sets + 1] = not ({ `+leftOut+` })[set] and set or nil
			end
			readings.take({ window = 5 }, sets)
			print(fabric.stats().sent)`)
		got := ibtally(b, "--virtual-time", "--fabric", scenario, script)
		sent, err := strconv.ParseFloat(strings.TrimSpace(got.stdout), 64)
		if err != nil {
			b.Fatalf("%+v", got)
		}
		return sent
	}

	with, without := count(""), count("managers = true, settings = true")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(without, "MADs")
	b.ReportMetric(with-without, "added-MADs")
	if with > 1.1*without {
		b.Errorf("the checks add more than a tenth: %v MADs instead of %v", with, without)
	}
}
