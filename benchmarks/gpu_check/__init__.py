"""`make gpu-check`: does training on this GPU give the plain results, and how fast is it?"""
