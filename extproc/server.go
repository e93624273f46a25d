package extproc

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/geoproc/geoproc/internal/engine"
)

// Register adds both of Envoy's services to s, whose codec must take the messages of [procmsg].
func Register(s grpc.ServiceRegistrar, e *engine.Engine, log *slog.Logger) {
	srv := &server{engine: e, log: log, rooms: newRooms()}
	procv3.RegisterExternalProcessorServer(s, srv)
	authv3.RegisterAuthorizationServer(s, srv)
}

type server struct {
	engine *engine.Engine
	log    *slog.Logger
	rooms  *rooms
}

// survive ends one call on a panic, not the process. Envoy then fails open.
func (s *server) survive(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	// Only the runtime's own messages are sure to hold no address.
	text := fmt.Sprintf("%T", cause)
	if fault, ok := cause.(runtime.Error); ok {
		text = fault.Error()
	}
	s.log.Error("panic while handling a request", "panic", text, "stack", string(debug.Stack()))
	*err = status.Error(codes.Internal, "geoproc failed on this request")
}

// stated returns what the route put into the call's metadata.
func stated(ctx context.Context, key string) string {
	if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}
