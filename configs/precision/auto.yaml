# @package deepspeed
# bf16 where the hardware computes in it, and fp32 elsewhere.
precision: auto
