package reading

// The sets whose rows state how things are, and count nothing.
var (
	DumpErrors = NewRowSet(Subnet, "dump_errors",
		Text("section", "The section of the dump in which ibdiagnet reported an error, such as ERRORS_SYMBOL_BER_CHECK."),
		Text("scope", "What ibdiagnet's error is about: NODE, PORT or CLUSTER."),
		Text("node_guid", "The node that ibdiagnet's error is about."),
		Code("port", "The number of the port that ibdiagnet's error is about."),
		Text("event", "ibdiagnet's name for its error."),
		Text("summary", "ibdiagnet's error in its own words."),
		Gauge("omitted", "errors", "How many of ibdiagnet's errors have no row. Only the last row can have it."),
	)
	PowerSupplies = NewRowSet(Nodes, "power_supplies",
		Gauge("psu_present", "", "1 if the power supply is fitted, and 0 if its bay is empty."),
		Gauge("psu_dc_ok", "", "1 if the power supply gives power, and 0 if it does not."),
		Gauge("psu_fan_ok", "", "1 if the power supply's fan works, and 0 if it does not."),
		Gauge("psu_alert", "", "1 if the power supply has raised an alert, and 0 if it has not."),
		Gauge("psu_watts", "watts", "The power that the supply gives."),
		Text("psu_part", "The power supply's part number."),
		Text("psu_serial", "The power supply's serial number."),
	)

	// Statements lists them. A row that only one of two readings has hides no rise, so it is no failure.
	Statements = append([]*Set{DumpErrors, PowerSupplies, Managers, Settings}, RecordSets...)
)
