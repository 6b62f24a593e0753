# @package deepspeed
precision: fp32
