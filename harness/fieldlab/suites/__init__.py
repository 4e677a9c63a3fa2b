"""The checks and measurements that run on an image. Each module here is a suite; see common/suite.py."""
