% Denoises a short film, frame by frame, with the MEX file built from denoise.c.
randn('state', 1);
[x, y] = meshgrid(linspace(-1, 1, 200));
for frame = 1:60
    disc = double(hypot(x - 0.5 * sin(frame / 10), y) < 0.4);
    noisy = disc + 0.2 * randn(size(disc));
    clean = denoise(noisy, 3, 0.3);
    if mod(frame, 20) == 0
        fprintf('frame %d: error %.3f before, %.3f after\n', frame, ...
                std(noisy(:) - disc(:)), std(clean(:) - disc(:)));
    end
end
