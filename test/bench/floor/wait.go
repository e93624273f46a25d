//go:build bench

package main

import (
	"time"

	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/geoproc/geoproc/internal/wire"
)

// waiting keeps nothing of a request, but can hear both its deadline and its caller's leaving.
type waiting struct{}

var moreTime = &procv3.ProcessingResponse{OverrideMessageTimeout: durationpb.New(wire.MaxMessageTimeout)}

func (waiting) Process(stream procv3.ExternalProcessor_ProcessServer) error {
	if _, err := stream.Recv(); err != nil {
		return err
	}
	if err := stream.Send(moreTime); err != nil {
		return err
	}
	left := make(chan error, 1)
	go func() {
		_, err := stream.Recv()
		left <- err
	}()
	select {
	case err := <-left:
		return err
	case <-time.After(wire.MaxMessageTimeout):
		return nil
	}
}
