//go:build bench

// Floor is the least ext_proc server that sends geoproc's messages: it decides
// nothing, and its replies are constants.
//
//	floor [FLAGS] ADDR hit BODY   answers at the request's headers
//	floor [FLAGS] ADDR miss BODY  reads the request's headers, the response's headers and its body
//	floor ADDR wait               holds each request until its caller leaves
package main

import (
	"flag"
	"log"
	"net"
	"runtime/debug"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	modev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/geoproc/geoproc/internal/wire"
)

var (
	headers = flag.Int("headers", 6, "how many of a HIT's headers to send")
	mark    = flag.Bool("mark", false, "send the metadata by which a mapper knows a HIT")
	store   = flag.String("redis", "", "wait for the Redis at this `address`, as any shared cache must")
)

func main() {
	flag.Parse()
	var service procv3.ExternalProcessorServer = waiting{}
	if flag.Arg(1) != "wait" {
		replies := miss()
		if flag.Arg(1) == "hit" {
			replies = hit(flag.Arg(2))
		}
		if *store != "" {
			replies.withRedis(*store, flag.Arg(2))
		}
		// With so small a heap the default would collect all the time, and lower the floor.
		debug.SetGCPercent(400)
		service = replies
	}
	server := grpc.NewServer(grpc.StaticStreamWindowSize(1<<20), grpc.StaticConnWindowSize(16<<20), grpc.NumStreamWorkers(32))
	procv3.RegisterExternalProcessorServer(server, service)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(server.Serve(listener))
}

// script is the replies to one stream, in order.
type script []step

type step struct {
	reply  *procv3.ProcessingResponse
	before func() // may be nil
}

func (s script) Process(stream procv3.ExternalProcessor_ProcessServer) error {
	for _, step := range s {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		if step.before != nil {
			step.before()
		}
		if err := stream.Send(step.reply); err != nil {
			return err
		}
	}
	return nil
}

func hit(body string) script {
	labels := set("content-type", "application/json", wire.Cache, "HIT", wire.CacheStatus, "geoproc; hit; ttl=3599",
		"age", "0", wire.Provider, "primary", wire.Attempts, "primary;outcome=matched;tries=1")
	labels.SetHeaders = labels.SetHeaders[:*headers]
	reply := &procv3.ProcessingResponse{Response: &procv3.ProcessingResponse_ImmediateResponse{ImmediateResponse: &procv3.ImmediateResponse{
		Status: &typev3.HttpStatus{Code: typev3.StatusCode_OK}, Headers: labels, Body: []byte(body), Details: "geoproc",
	}}}
	if *mark {
		reply.DynamicMetadata, _ = structpb.NewStruct(map[string]any{wire.ReplyNamespace: map[string]any{wire.ReplyMark: true}})
	}
	return script{{reply: reply}}
}

func miss() script {
	forward := set(wire.IdempotencyKey, strings.Repeat("0", 64), "accept-encoding", "identity")
	label := set(wire.Cache, "MISS", wire.CacheStatus, "geoproc; fwd=miss; stored",
		wire.Provider, "primary", wire.Attempts, "primary;outcome=matched;tries=1")
	return script{
		{reply: &procv3.ProcessingResponse{Response: &procv3.ProcessingResponse_RequestHeaders{
			RequestHeaders: &procv3.HeadersResponse{Response: &procv3.CommonResponse{HeaderMutation: forward}},
		}}},
		{reply: &procv3.ProcessingResponse{
			Response:     &procv3.ProcessingResponse_ResponseHeaders{ResponseHeaders: &procv3.HeadersResponse{}},
			ModeOverride: &modev3.ProcessingMode{ResponseBodyMode: modev3.ProcessingMode_BUFFERED_PARTIAL},
		}},
		{reply: &procv3.ProcessingResponse{Response: &procv3.ProcessingResponse_ResponseBody{
			ResponseBody: &procv3.BodyResponse{Response: &procv3.CommonResponse{HeaderMutation: label}},
		}}},
	}
}

// set takes names and values in turn.
func set(pairs ...string) *procv3.HeaderMutation {
	mutation := &procv3.HeaderMutation{}
	for i := 0; i < len(pairs); i += 2 {
		header := &corev3.HeaderValue{Key: pairs[i], RawValue: []byte(pairs[i+1])}
		mutation.SetHeaders = append(mutation.SetHeaders, &corev3.HeaderValueOption{Header: header})
	}
	return mutation
}
