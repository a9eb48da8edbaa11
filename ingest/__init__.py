"""Getting data in and out: decoding, the pipeline, tracking, importers and exporters."""
