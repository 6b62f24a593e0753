"""The only package that imports Ray and DeepSpeed."""
