"""The service's gRPC port.

[inference.proto](../../protos/pitviper/v1/inference.proto) describes `Detect`, `DetectStream` and `WatchTracks`. The
server has reflection and the standard health service.

    import grpc
    from pitviper.v1 import inference_pb2 as pb, inference_pb2_grpc

    def requests(camera):
        for counts, taken_s in camera:  # uint16 [H, W], and seconds
            height, width = counts.shape
            raw = pb.RawPixels(width=width, height=height, bits=16, data=counts.tobytes())
            yield pb.DetectStreamRequest(frame=pb.Frame(raw=raw, source="north", timestamp_s=taken_s))

    service = inference_pb2_grpc.InferenceServiceStub(grpc.insecure_channel("127.0.0.1:50052"))
    for response in service.DetectStream(requests(camera)):
        for detection in response.answer.detections:
            print(response.answer.frame, detection.label, detection.track_id, detection.box_xyxy)

A stream reports only confirmed tracks, unless it sets `untracked`. It is taken to be live, and skips stale frames. For
a recording, set `every_frame` and send timestamps.
"""
