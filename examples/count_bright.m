% Denoises a picture with the MEX file built from denoise.c, and counts its bright pixels one by one.
clean = denoise(rand(1000), 3, 0.3);
bright = 0;
for i = 1:numel(clean)
    bright = bright + (clean(i) > 0.5);
end
