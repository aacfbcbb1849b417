package host

import (
	"fmt"

	"github.com/ibtally/ibtally/hw/rdma"
)

// Devices gives the device of that name, or all of them for "". It opens none.
func Devices(stack *rdma.Host, name string, sysfsOnly bool) ([]rdma.Device, error) {
	devices, err := stack.Devices(sysfsOnly)
	if err != nil || name == "" {
		return devices, err
	}
	var present []string
	for _, device := range devices {
		if device.Name == name {
			return []rdma.Device{device}, nil
		}
		present = append(present, device.Name)
	}
	return nil, notFoundError{name, present}
}

// Links gives the links that "DEVICE" or "DEVICE/PORT" names, or all of them for "".
// Among all, a device that fails is left out, and skipped is told why.
func Links(stack *rdma.Host, name string, sysfsOnly bool, skipped func(error)) ([]rdma.Link, error) {
	if name == "" {
		return allLinks(stack, sysfsOnly, skipped)
	}
	deviceName, port, err := rdma.SplitName(name)
	if err != nil {
		return nil, err
	}
	devices, err := Devices(stack, deviceName, sysfsOnly)
	if err != nil {
		return nil, err
	}
	links, err := linksOf(stack, devices[0])
	if err != nil || port < 0 {
		return links, err
	}
	var present []string
	for _, link := range links {
		if link.Number == port {
			return []rdma.Link{link}, nil
		}
		present = append(present, link.Name())
	}
	return nil, notFoundError{name, present}
}

func allLinks(stack *rdma.Host, sysfsOnly bool, skipped func(error)) ([]rdma.Link, error) {
	devices, err := stack.Devices(sysfsOnly)
	if err != nil {
		return nil, err
	}
	var all []rdma.Link
	for _, device := range devices {
		links, err := linksOf(stack, device)
		if err != nil {
			skipped(err)
			continue
		}
		all = append(all, links...)
	}
	return all, nil
}

func linksOf(stack *rdma.Host, device rdma.Device) ([]rdma.Link, error) {
	links, err := stack.Links(device)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", device.Name, err)
	}
	return links, nil
}
