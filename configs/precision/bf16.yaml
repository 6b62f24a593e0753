# @package deepspeed
precision: bf16
