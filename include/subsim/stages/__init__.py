"""The steps of the pipeline. Each plans on the driver and runs kernels in Spark tasks."""
