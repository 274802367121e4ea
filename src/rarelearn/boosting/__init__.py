"""One gradient loop and one adaptive loop; the variants are rules handed to them."""
