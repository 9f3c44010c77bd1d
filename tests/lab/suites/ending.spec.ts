import { test } from 'virtsoak';

const endings = {
  throws: () => Promise.reject(new Error('planted error')),
  exits: () => process.exit(0),
  skips: () => test.skip(),
  hangs() {
    console.log('hanging');
    return new Promise(() =>
      setTimeout(() => {
        for (;;);
      }, 200),
    );
  },
};

test('ends badly', ({ params }) => endings[params.how]());
